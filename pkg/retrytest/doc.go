// Package retrytest tests handlers, and anything else that needs a Kafka broker.
//
// [NewBroker] gives a test an embedded broker, or the real cluster named by
// [BrokersEnv], so that one test runs on both. It writes and reads through
// franz-go, a client that shares no code with the consumer under test.
package retrytest
