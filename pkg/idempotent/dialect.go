package idempotent

import (
	"slices"
	"strings"
)

// Dialect is a database's flavour of SQL.
type Dialect string

// The dialects. Any database/sql driver for them will do.
const (
	PostgreSQL Dialect = "postgresql"
	MySQL      Dialect = "mysql"  // also MariaDB
	SQLite     Dialect = "sqlite" // 3.35 or later
)

// dialect is all that differs between databases.
type dialect struct {
	quote    string
	numbered bool   // parameters are $1, $2 rather than ?
	now      string // the database's time in Unix milliseconds, fixed during a statement

	keyType, tableOptions string
	inlineIndex           bool // there is no CREATE INDEX IF NOT EXISTS
	schemas               bool

	upsert    string // what follows INSERT ... VALUES
	proposed  string // format: a column of the row that was to be inserted
	returning bool

	oneWriter bool
	// lapsesIntoAutocommit: a deadlock ends the transaction, and the statements
	// after it each commit on their own.
	lapsesIntoAutocommit bool
	// alwaysAutocommits: the same after many kinds of error, and no setting stops it.
	alwaysAutocommits bool

	// Drivers share no error type, so these are parts of an error's text.
	conflicts []string // the transaction lost a race and may be run again
	aborted   []string // the statement was refused because an earlier one failed
}

func (d Dialect) resolve() (dialect, error) {
	const onConflict = "ON CONFLICT (event_key) DO UPDATE SET"
	switch d {
	case PostgreSQL:
		return dialect{
			quote: `"`, numbered: true, schemas: true,
			now:     "CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000 AS BIGINT)",
			keyType: "UUID",
			upsert:  onConflict, proposed: "excluded.%s", returning: true,
			conflicts: []string{"SQLSTATE 40001", "SQLSTATE 40P01", "deadlock detected", "could not serialize access"},
			aborted:   []string{"SQLSTATE 25P02", "current transaction is aborted"},
		}, nil
	case MySQL:
		return dialect{
			quote: "`", schemas: true,
			now:     "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)",
			keyType: "CHAR(36) CHARACTER SET ascii COLLATE ascii_bin", tableOptions: " ENGINE=InnoDB", inlineIndex: true,
			upsert: "ON DUPLICATE KEY UPDATE", proposed: "VALUES(%s)",
			lapsesIntoAutocommit: true,
			conflicts:            []string{"Error 1213", "Error 1205", "Error 1020"},
		}, nil
	case SQLite:
		return dialect{
			quote:   `"`,
			now:     "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
			keyType: "TEXT", tableOptions: " WITHOUT ROWID",
			upsert: onConflict, proposed: "excluded.%s", returning: true,
			oneWriter: true, alwaysAutocommits: true,
			conflicts: []string{"database is locked", "database table is locked"},
		}, nil
	}
	return dialect{}, problem("dialect", "%q is unknown; use idempotent.PostgreSQL, idempotent.MySQL or idempotent.SQLite", string(d))
}

func (d dialect) isConflict(err error) bool { return mentions(err, d.conflicts) }
func (d dialect) isAborted(err error) bool  { return mentions(err, d.aborted) }

func mentions(err error, parts []string) bool {
	return err != nil && slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(err.Error(), part) })
}
