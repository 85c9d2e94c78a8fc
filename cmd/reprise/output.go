package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// outputFormat is the value of --output.
type outputFormat string

func (f *outputFormat) String() string { return string(*f) }
func (*outputFormat) Type() string     { return "format" }

func (f *outputFormat) Set(s string) error {
	if s != "text" && s != "json" {
		return errors.New("use text or json")
	}
	*f = outputFormat(s)
	return nil
}

// addOutputFlag gives a verb -o, which wantsJSON reads.
func addOutputFlag(cmd *cobra.Command) {
	format := outputFormat("text")
	cmd.Flags().VarP(&format, "output", "o", "text or json")
	completeWith(cmd, "output", "text", "json")
}

func wantsJSON(cmd *cobra.Command) bool {
	flag := cmd.Flag("output")
	return flag != nil && flag.Value.String() == "json"
}

// completeWith makes the shell offer values for one of cmd's flags.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// writeJSON writes v as one indented document that is also safe to show on a terminal.
func writeJSON[T any](w io.Writer, v T) error {
	var raw, safe strings.Builder
	enc := json.NewEncoder(&raw)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return err
	}
	for _, r := range raw.String() { // encoding/json leaves C1 controls and direction overrides as they are.
		if r == '\n' || unicode.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(w, safe.String())
	return err
}

// printable makes users' text safe for one line or table cell of a terminal. Control characters (tabs and
// newlines too), direction overrides and bytes that are not UTF-8 become Go escapes such as \x1b.
func printable(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(s[:size])
		} else {
			quoted := strconv.Quote(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return b.String()
}

// printableLines is printable for a block of text: it keeps line breaks and indents tabs with spaces.
func printableLines(s string) string {
	lines := strings.Split(strings.ReplaceAll(s, "\t", "    "), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

// sayIfSlow writes message to standard error unless the function that it returns is called within two seconds.
func sayIfSlow(cmd *cobra.Command, message string) (done func()) {
	said := make(chan struct{})
	timer := time.AfterFunc(2*time.Second, func() {
		defer close(said)
		fmt.Fprintln(cmd.ErrOrStderr(), message)
	})
	return func() {
		if !timer.Stop() {
			<-said
		}
	}
}

// plural gives "1 route" or "2 routes".
func plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
