package idempotent

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// rowsPerStatement keeps a statement within every database's limit on parameters.
const rowsPerStatement = 1000

// statement is SQL and its parameters. Only constants, numbers and the checked
// table name ever enter the text.
type statement struct {
	numbered bool
	text     strings.Builder
	args     []any
}

func (t table) statement(text ...string) *statement {
	return (&statement{numbered: t.numbered}).add(text...)
}

func (s *statement) add(text ...string) *statement {
	for _, part := range text {
		s.text.WriteString(part)
	}
	return s
}

func (s *statement) bind(values ...any) *statement {
	for i, value := range values {
		if i > 0 {
			s.add(", ")
		}
		s.args = append(s.args, value)
		if s.numbered {
			s.add("$", strconv.Itoa(len(s.args)))
		} else {
			s.add("?")
		}
	}
	return s
}

func (s *statement) whereKeyIn(keys []string) *statement {
	values := make([]any, len(keys))
	for i, key := range keys {
		values[i] = key
	}
	return s.add(" WHERE event_key IN (").bind(values...).add(")")
}

// write is what an upsert puts in each row that it may have.
type write struct {
	owner int64
	done  bool
	ttl   time.Duration
	force bool // also take rows that others hold
}

// upsertRows inserts the events. It overwrites a row that has expired or is the
// same owner's unfinished claim, and always raises the row's revision: MySQL
// counts a changed row as 2 affected, but an unchanged one as 0 or, with
// clientFoundRows, as 1, like an insert.
func (t table) upsertRows(events []event, w write) *statement {
	s := t.statement("INSERT INTO ", t.name, " (", columns, ") VALUES ")
	constants := fmt.Sprintf(", %t, %s + %d, 1)", w.done, t.now, w.ttl.Milliseconds())
	for i, e := range events {
		if i > 0 {
			s.add(", ")
		}
		s.add("(").bind(e.key, label(e.group), label(e.topic), label(e.id), w.owner).add(constants)
	}
	s.add(" ", t.upsert, " revision = ", t.bare, ".revision + 1")

	free := fmt.Sprintf("%[1]s.expires_at <= %[2]s OR (%[1]s.owner = %[3]s AND NOT %[1]s.done)", t.bare, t.now, fmt.Sprintf(t.proposed, "owner"))
	if w.force {
		free = "TRUE"
	}
	// MySQL lets each assignment see the ones before it. In this order, none
	// changes the condition for the next.
	for _, column := range [...]string{"owner", "done", "expires_at"} {
		s.add(", ", column, " = CASE WHEN ", free, " THEN ", fmt.Sprintf(t.proposed, column), " ELSE ", t.bare, ".", column, " END")
	}
	return s
}

// claimColumns is what readClaims scans.
func (t table) claimColumns() string { return "event_key, owner, done, expires_at - " + t.now }

// label makes any bytes fit a column that is only for people to read.
func label(s string) string {
	const width = 255
	quoted := strconv.QuoteToASCII(s[:min(len(s), width)])
	return quoted[1:min(len(quoted)-1, width+1)]
}

func (s *statement) exec(ctx context.Context, tx *sql.Tx) (affected int64, err error) {
	result, err := tx.ExecContext(ctx, s.text.String(), s.args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s *statement) query(ctx context.Context, tx *sql.Tx, each func(*sql.Rows) error) error {
	rows, err := tx.QueryContext(ctx, s.text.String(), s.args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }() // Err reports the same
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
