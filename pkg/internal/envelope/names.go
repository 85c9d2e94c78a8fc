package envelope

// Family is one of Spring's two sets of names for the origin and error headers.
type Family int

const (
	// Retry is kafka_original-* and kafka_exception-*, which @RetryableTopic
	// writes to retry and dead-letter topics alike.
	Retry Family = iota
	// Recoverer is kafka_dlt-*, which a plain DeadLetterPublishingRecoverer writes.
	Recoverer
)

// field is what a header means, whatever its family.
type field int

const (
	user field = iota // not a retry header

	originTopic
	originPartition
	originOffset
	originTime
	originTimeType

	errorType
	errorCauseType
	errorText
	errorStack

	// The rest have the same name in both families.
	group
	retryOriginTime
	attempts
	due
	firstFailure
	reason
	replays

	fieldCount
)

func (f field) isOrigin() bool { return originTopic <= f && f <= originTimeType }
func (f field) isError() bool  { return errorType <= f && f <= errorStack }

const (
	retryPrefix     = "kafka_"
	recovererPrefix = "kafka_dlt-"

	// These follow a family's prefix.
	nameOriginTopic     = "original-topic"
	nameOriginPartition = "original-partition"
	nameOriginOffset    = "original-offset"
	nameOriginTime      = "original-timestamp"
	nameOriginTimeType  = "original-timestamp-type"
	nameErrorType       = "exception-fqcn"
	nameErrorCauseType  = "exception-cause-fqcn"
	nameErrorText       = "exception-message"
	nameErrorStack      = "exception-stacktrace"
	keyFailure          = "key-" // goes before an exception's name when Spring could not deserialize the key

	nameGroup           = "kafka_dlt-original-consumer-group"
	nameRetryOriginTime = "retry_topic-original-timestamp"
	nameAttempts        = "retry_topic-attempts"
	nameDue             = "retry_topic-backoff-timestamp"
	nameFirstFailure    = "reprise_first-failure"
	nameReason          = "reprise_reason"
	nameReplays         = "reprise_replays"
)

// The values of the origin's timestamp type.
const (
	createTime    = "CreateTime"
	logAppendTime = "LogAppendTime"
)

// pick returns the name that family f uses.
func (f Family) pick(retry, recoverer string) string {
	if f == Recoverer {
		return recoverer
	}
	return retry
}

// classify says what a header means. Only whole names count: any other is the user's.
func classify(key []byte) (field, Family) {
	switch string(key) {
	case nameGroup:
		return group, Retry
	case nameRetryOriginTime:
		return retryOriginTime, Retry
	case nameAttempts:
		return attempts, Retry
	case nameDue:
		return due, Retry
	case nameFirstFailure:
		return firstFailure, Retry
	case nameReason:
		return reason, Retry
	case nameReplays:
		return replays, Retry
	}
	switch {
	case hasPrefix(key, recovererPrefix):
		return classifySuffix(key[len(recovererPrefix):]), Recoverer
	case hasPrefix(key, retryPrefix):
		return classifySuffix(key[len(retryPrefix):]), Retry
	}
	return user, Retry
}

func classifySuffix(suffix []byte) field {
	switch string(suffix) {
	case nameOriginTopic:
		return originTopic
	case nameOriginPartition:
		return originPartition
	case nameOriginOffset:
		return originOffset
	case nameOriginTime:
		return originTime
	case nameOriginTimeType:
		return originTimeType
	case nameErrorType, keyFailure + nameErrorType:
		return errorType
	case nameErrorCauseType:
		return errorCauseType
	case nameErrorText, keyFailure + nameErrorText:
		return errorText
	case nameErrorStack, keyFailure + nameErrorStack:
		return errorStack
	}
	return user
}

func hasPrefix(key []byte, prefix string) bool {
	return len(key) >= len(prefix) && string(key[:len(prefix)]) == prefix
}

func isUser(key []byte) bool {
	f, _ := classify(key)
	return f == user
}
