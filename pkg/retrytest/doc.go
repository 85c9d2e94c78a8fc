// Package retrytest tests handlers against reprise's real decisions.
//
// [Rehearse] takes one message through a handler and its retry schedule with no
// broker and no waiting. [Broker.Run] runs the whole consumer. Both give a
// [Record], on which the test states what should become of the message.
//
// [NewBroker] gives a test an embedded broker, or the real cluster named by
// [BrokersEnv], so that one test runs on both. It writes and reads through
// franz-go, a client that shares no code with the consumer under test.
package retrytest
