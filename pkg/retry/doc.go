// Package retry consumes a Kafka topic with non-blocking retries.
//
// [Run] calls a [Handler] for each record. A record whose call fails moves to a retry topic, waits there until it is
// due and is tried again, while the records behind it go on. When its attempts are spent it moves to a dead-letter
// topic. An offset is committed only once its record has succeeded or is safely stored in the next topic, so delivery
// is at least once.
//
// What the handler returns decides what happens to the record:
//
//	nil               it is done
//	err               it is retried after the next delay, or dead-lettered if that was its last attempt
//	Permanent(err)    it is dead-lettered now
//	After(d, err)     it is retried, no sooner than d
//	Postpone(d, err)  it comes back after d, and has spent no attempt
//	Down(err)         the whole route waits for the dependency, and spends no attempts
package retry
