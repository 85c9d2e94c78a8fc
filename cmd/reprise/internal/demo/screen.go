package demo

import (
	"cmp"
	"fmt"
	"io"
	"strings"
)

// style is an ANSI colour or weight. It only ever repeats what the words say.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// screen prints ASCII lines of up to 80 columns and never moves the cursor, so
// that a terminal, a pipe and a log file show the same thing.
type screen struct {
	out   io.Writer
	color bool
	err   error // the first write that failed
}

func (s *screen) line(format string, args ...any) {
	_, err := fmt.Fprintln(s.out, strings.TrimRight(fmt.Sprintf(format, args...), " "))
	s.err = cmp.Or(s.err, err)
}

func (s *screen) heading(text string) { s.line("%s", s.paint(bold, text)) }

func (s *screen) paint(st style, text string) string {
	if !s.color || st == plain || text == "" {
		return text
	}
	return "\x1b[" + string(st) + "m" + text + "\x1b[0m"
}

// cell paints text and pads it to a width, which the colour codes would otherwise count towards.
func (s *screen) cell(st style, width int, text string) string {
	return s.paint(st, text) + strings.Repeat(" ", max(0, width-len(text)))
}
