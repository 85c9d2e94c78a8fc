package retry

import "time"

// Outcome is what became of a handler call.
type Outcome string

// The outcomes. Only the first four are durable, and so reach [Config.OnEvent].
const (
	Succeeded      Outcome = "succeeded"        // and its offset is committed
	Retried        Outcome = "retried"          // stored for its next attempt
	Postponed      Outcome = "postponed"        // stored for the same attempt again
	DeadLettered   Outcome = "dead-lettered"    // stored in a dead-letter topic
	RetriedInPlace Outcome = "retried-in-place" // waits in memory for a blocking retry
	Interrupted    Outcome = "interrupted"      // by an outage or the end of a drain; it spent no attempt
)

// Reason is why a record was dead-lettered. It is stored in the reprise_reason header.
type Reason string

// The reasons.
const (
	ReasonExhausted    Reason = "exhausted"      // its last attempt failed
	ReasonPermanent    Reason = "permanent"      // by Permanent, RetryOn or NoRetryOn
	ReasonGaveUp       Reason = "gave-up"        // it failed again after Route.GiveUpAfter
	ReasonDelayTooLong Reason = "delay-too-long" // After asked for more than 30 days
)

// Event tells of one outcome.
type Event struct {
	Outcome Outcome
	// Message is the delivery that had this outcome.
	Message *Message
	// Attempt is the number of that delivery.
	Attempt int
	// Err is what the handler returned.
	Err error
	// To is the topic in which the record was stored, if any.
	To string
	// Delay is the wait before the next call, if there is one.
	Delay time.Duration
	// Reason is set for DeadLettered.
	Reason Reason
}
