package topology

import (
	"errors"
	"fmt"
)

// FieldError is one problem with one setting. Validation returns all that it finds, joined with [errors.Join].
type FieldError struct {
	Field   string // the Go path, such as "Route.Delays[1]"
	Problem string // what is wrong, and what to do about it
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

// problems collects FieldErrors.
type problems []*FieldError

func (p *problems) add(field, format string, args ...any) {
	*p = append(*p, &FieldError{Field: field, Problem: fmt.Sprintf(format, args...)})
}

func (p *problems) err() error {
	errs := make([]error, len(*p))
	for i, e := range *p {
		errs[i] = e
	}
	return errors.Join(errs...)
}

func element(field string, i int) string { return fmt.Sprintf("%s[%d]", field, i) }
