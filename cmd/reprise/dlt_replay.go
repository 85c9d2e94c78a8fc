package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

// maxValueBytes is above the largest record that a broker takes by default, and keeps a wrong file out of memory.
const maxValueBytes = 100 << 20

func dltReplayCommand() *cobra.Command {
	r := resolution{verb: "Replay", done: "Replayed"}
	var o deadletter.ReplayOptions
	cmd := dltVerb(&cobra.Command{
		Use:   "replay [TOPIC] [POSITION...]",
		Short: "Deliver dead letters again, to this group alone",
		Long: `Send dead letters to the route's first retry topic, due at once and for this group alone.
They keep their IDs and get all their attempts again.

It acts on what was there when it started. After an interruption, run it again to go on.`,
		Example: `  reprise dlt replay order-placed 2:17 2:18
  reprise dlt replay order-placed --error timeout --since 2h --dry-run
  reprise dlt replay order-placed --all --rate 200 --yes
  reprise dlt replay order-placed 2:17 --value-file corrected.json`,
	}, func(c dltCall) (err error) {
		if o.Value, err = correctedValue(c.Command); err != nil {
			return err
		}
		if err := o.Validate(r.selection(c)); err != nil {
			return err
		}
		r.destination = " to " + c.store.Route().TierAfter(1).Topic
		if o.Value != nil {
			r.beforeAsking = func(p deadletter.Preview) error { return c.reviewCorrection(p.Sample[0].Value, o.Value) }
		}
		return r.run(c, func(sel deadletter.Selection, options deadletter.Options) (deadletter.Result, error) {
			o.Options = options
			return c.store.Replay(c.Context(), sel, o)
		})
	})
	r.addFlags(cmd)
	cmd.Flags().Float64Var(&o.Rate, "rate", 0, "at most this many `records` a second (default no limit)")
	cmd.Flags().String("value", "", "replay one dead letter with this `text` as its value")
	cmd.Flags().String("value-file", "", "the same, with the bytes of a `file`; - is standard input")
	cmd.MarkFlagsMutuallyExclusive("value", "value-file")
	return cmd
}

// correctedValue returns nil if none was given.
func correctedValue(cmd *cobra.Command) ([]byte, error) {
	if flag := cmd.Flag("value"); flag.Changed {
		return append([]byte{}, flag.Value.String()...), nil
	}
	flag, in := cmd.Flag("value-file"), cmd.InOrStdin()
	if !flag.Changed {
		return nil, nil
	}
	if path := flag.Value.String(); path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("--value-file: %w", err)
		}
		defer file.Close()
		in = file
	}
	value, err := io.ReadAll(io.LimitReader(in, maxValueBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("--value-file: %w", err)
	case len(value) == 0:
		return nil, errors.New(`--value-file is empty; if the value should be, pass --value ""`)
	case len(value) > maxValueBytes:
		return nil, fmt.Errorf("--value-file is larger than %d MiB, which is too large for a record", maxValueBytes>>20)
	}
	return value, nil
}

// reviewCorrection shows the new value, and catches what an editor adds unseen to one that was text.
func (c dltCall) reviewCorrection(old, corrected deadletter.Bytes) error {
	fmt.Fprint(c.ErrOrStderr(), describeValue("Corrected value", corrected, deadletter.Auto, shownBytes))
	was, is := old.Show(deadletter.Auto, 1).Format, corrected.Show(deadletter.Auto, 1).Format
	if was == deadletter.Hex {
		return nil
	}
	if slices.ContainsFunc([]string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}, func(mark string) bool {
		return bytes.HasPrefix(corrected, []byte(mark)) && !bytes.HasPrefix(old, []byte(mark))
	}) {
		return errors.New("the corrected value starts with a byte order mark, which the original lacks; save it as UTF-8 without one")
	}
	if was == deadletter.JSON && is != deadletter.JSON {
		c.note("The original is JSON, and this is not.")
	}
	if is == deadletter.Text && bytes.HasSuffix(corrected, []byte("\n")) && !bytes.HasSuffix(old, []byte("\n")) {
		c.note("This ends in a line break, and the original does not. It will be sent as it is.")
	}
	return nil
}
