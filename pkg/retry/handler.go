package retry

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
)

// Handler handles one record. It is called concurrently, as far as [Config.Concurrency] and [Config.Order] allow, and
// may see a record again after a crash. Its context ends at [Config.Timeout], or when [Config.Drain] has run out. A
// panic counts as an error. The package comment lists what it can return.
//
// An error's text is logged, and stored in a header of the forwarded record. If the error has a method
// Detail() string, that text is stored too but never logged: put there whatever may quote a payload.
type Handler func(context.Context, *Message) error

// Middleware wraps a handler.
type Middleware func(Handler) Handler

// Chain wraps h in the middleware, the first outermost.
func Chain(h Handler, middleware ...Middleware) Handler {
	for _, wrap := range slices.Backward(middleware) {
		h = wrap(h)
	}
	return h
}

// BatchHandler handles several records in one call. Records of one key are in offset order, and never in two batches
// at once. Return a [BatchError] to fail only some of them; any other error fails them all. Where the order of a
// key matters, fail the records that follow a failed one of their key too. In other respects it is like a [Handler].
type BatchHandler func(context.Context, []*Message) error

// BatchError holds the failed messages of a batch, each with its error. All others have succeeded. Return it as it
// is: wrapped in another error, it fails the whole batch.
type BatchError map[*Message]error

func (e BatchError) Error() string {
	failed, example := 0, ""
	for _, err := range e {
		if err != nil {
			failed++
			example = max(example, err.Error()) // the same one every time
		}
	}
	return fmt.Sprintf("%d of a batch failed, one with: %s", failed, example)
}

// Typed returns a handler that decodes each value and passes it to h. An error from decode is retried like any other,
// as suits a schema registry that cannot be reached, unless decode marks it as [Permanent].
func Typed[T any](decode func([]byte) (T, error), h func(context.Context, *Message, T) error) Handler {
	return func(ctx context.Context, m *Message) error {
		v, err := decode(m.Value)
		if err != nil {
			return &decodeError{into: reflect.TypeFor[T](), err: err}
		}
		return h(ctx, m, v)
	}
}

// JSON is [Typed] for JSON values. A value that does not decode is dead-lettered at once, and so is a tombstone.
func JSON[T any](h func(context.Context, *Message, T) error) Handler {
	return Typed(func(value []byte) (T, error) {
		var v T
		err := json.Unmarshal(value, &v)
		return v, Permanent(err)
	}, h)
}

// decodeError keeps a decoder's words out of the logs, since they often quote the value.
type decodeError struct {
	into reflect.Type
	err  error
}

func (e *decodeError) Error() string  { return "cannot decode the value as " + e.into.String() }
func (e *decodeError) Detail() string { return e.err.Error() }
func (e *decodeError) Unwrap() error  { return e.err }
