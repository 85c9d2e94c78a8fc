package envelope

import (
	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/clip"
)

// The most bytes that a header's text may take.
const (
	maxErrorType = 256
	maxError     = 1 << 10
	maxStack     = 4 << 10
	maxReason    = 256
)

// Write replaces dst with the user's headers in from, followed by e under f's
// names, in Spring's order. It reuses dst's buffer, which from must not share,
// and allocates only to grow it.
func Write(dst *batch.Headers, from batch.Headers, e *Envelope, f Family) {
	*dst = batch.Headers{Bytes: dst.Bytes[:0]}
	dst.AddAll(from, isUser)

	var n number
	if e.ErrorType != "" || e.Error != "" || e.Stack != "" {
		writeError(dst, e, f)
	}
	if e.Origin.Topic != "" {
		writeOrigin(dst, &e.Origin, f)
	}
	if e.Group != "" {
		dst.AddString(nameGroup, e.Group)
	}
	if e.Origin.Topic != "" {
		dst.Add(nameRetryOriginTime, n.shortest(e.Origin.Time))
	}
	if e.Attempt > 0 {
		dst.Add(nameAttempts, n.count(e.Attempt))
	}
	if e.Due != 0 {
		dst.Add(nameDue, n.shortest(e.Due))
	}
	if e.FirstFailure != 0 {
		dst.Add(nameFirstFailure, n.fixed(e.FirstFailure, 8))
	}
	if e.Reason != "" {
		dst.AddString(nameReason, clip.Text(e.Reason, maxReason))
	}
	if e.Replays > 0 {
		dst.Add(nameReplays, n.count(e.Replays))
	}
}

// writeError gives a dead letter all four headers, empty or not: Spring refuses to call a dead-letter handler that
// declares a header which is missing. A retry goes to the main topic's listener, which can require none.
func writeError(dst *batch.Headers, e *Envelope, f Family) {
	typeName, dead := clip.Text(e.ErrorType, maxErrorType), e.Reason != ""
	dst.AddString(f.pick(retryPrefix+nameErrorType, recovererPrefix+nameErrorType), typeName)
	if dead {
		dst.AddString(f.pick(retryPrefix+nameErrorCauseType, recovererPrefix+nameErrorCauseType), typeName)
	}
	dst.AddString(f.pick(retryPrefix+nameErrorText, recovererPrefix+nameErrorText), clip.Text(e.Error, maxError))
	if dead || e.Stack != "" {
		dst.AddString(f.pick(retryPrefix+nameErrorStack, recovererPrefix+nameErrorStack), clip.Text(e.Stack, maxStack))
	}
}

func writeOrigin(dst *batch.Headers, o *Origin, f Family) {
	var n number
	timeType := createTime
	if o.LogAppendTime {
		timeType = logAppendTime
	}
	dst.AddString(f.pick(retryPrefix+nameOriginTopic, recovererPrefix+nameOriginTopic), o.Topic)
	dst.Add(f.pick(retryPrefix+nameOriginPartition, recovererPrefix+nameOriginPartition), n.fixed(int64(o.Partition), 4))
	dst.Add(f.pick(retryPrefix+nameOriginOffset, recovererPrefix+nameOriginOffset), n.fixed(o.Offset, 8))
	dst.Add(f.pick(retryPrefix+nameOriginTime, recovererPrefix+nameOriginTime), n.fixed(o.Time, 8))
	dst.AddString(f.pick(retryPrefix+nameOriginTimeType, recovererPrefix+nameOriginTimeType), timeType)
}

// Shed returns a copy of h whose error text and stack are empty, for a record that is too large with them.
func Shed(h batch.Headers) batch.Headers {
	var shed batch.Headers
	for key, value := range h.All() {
		if f, _ := classify(key); f == errorText || f == errorStack {
			value = value[:0]
		}
		shed.Add(string(key), value)
	}
	return shed
}
