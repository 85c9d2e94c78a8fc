package produce

import (
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/compress/gzip"
	"github.com/segmentio/kafka-go/compress/zstd"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

// searchEvery is how many rounds pass between two searches of all forms, which cost far more than a resend.
const searchEvery = 8

// newCodecs returns the codecs to try on a record that is too large, in order; nil is none.
//
// Each is tried, even if an earlier one gave less: a topic with a compression.type of its own
// recompresses what comes in any other codec, at its own level, and measures the result.
func newCodecs() []compress.Codec {
	return []compress.Codec{
		compress.Zstd.Codec(), // many times faster than the next, and mostly enough
		&zstd.Codec{Level: 19}, &gzip.Codec{Level: 9}, compress.Lz4.Codec(), compress.Snappy.Codec(), nil,
	}
}

// squeeze is the search for a form in which the broker takes a lone record that is too large:
// each codec, and then each codec with headers shed. Only the goroutine sending the record uses it.
type squeeze struct {
	step     int    // counts through the codecs, twice
	rounds   int    // that have ended in refusal
	smallest []byte // the smallest form with all headers, which is resent between searches
	last     bool   // the round has no form after the one last returned
}

// form returns the batch to try now.
func (s *squeeze) form(records *batch.Builder, codecs []compress.Codec, shed func(batch.Headers) batch.Headers) ([]byte, error) {
	if s.rounds%searchEvery != 0 && s.smallest != nil {
		s.last = true
		return s.smallest, nil
	}
	codec, whole := codecs[s.step%len(codecs)], s.step < len(codecs)
	s.last = s.step%len(codecs) == len(codecs)-1
	if shed != nil && (s.last || !whole) {
		block, err := unpack(records)
		if err != nil {
			return nil, err
		}
		r := block.Record(0)
		before := len(r.Headers.Bytes)
		r.Headers = shed(r.Headers)
		if whole {
			s.last = len(r.Headers.Bytes) >= before
		} else {
			records = new(batch.Builder)
			records.Add(r)
		}
	}
	form, err := records.FinishWith(codec)
	if whole && err == nil && (s.smallest == nil || len(form) < len(s.smallest)) {
		s.smallest = form
	}
	return form, err
}

// refused moves on from the form last returned, and reports whether that ends the round.
func (s *squeeze) refused() (exhausted bool) {
	if s.step++; s.last {
		s.step = 0
		s.rounds++
	}
	return s.last
}
