package idempotent

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	defaultTable = "processed_events"
	columns      = "event_key, consumer_group, topic, event_id, owner, done, expires_at, revision"
)

// A name leaves room for the index's suffix within PostgreSQL's 63 bytes.
var tableName = regexp.MustCompile(`^(?:([A-Za-z_]\w{0,62})\.)?([A-Za-z_]\w{0,51})$`)

// table writes the statements for one table in one dialect.
type table struct {
	dialect
	name, bare, index string // quoted; bare is the name without its schema
}

func newTable(in Dialect, name string) (table, error) {
	d, err := in.resolve()
	parts := tableName.FindStringSubmatch(cmp.Or(name, defaultTable))
	if parts == nil {
		err = errors.Join(err, problem("Table", "%q is not a plain name; use up to 52 letters, digits and underscores, after an optional schema and dot", name))
	}
	if err != nil {
		return table{}, err
	}
	quote := func(s string) string { return d.quote + s + d.quote }
	t := table{dialect: d, name: quote(parts[2]), bare: quote(parts[2]), index: quote(parts[2] + "_expires_at")}
	if schema := parts[1]; schema != "" {
		if !d.schemas {
			return table{}, problem("Table", "%q has a schema, which %s does not support; use %q", name, in, parts[2])
		}
		t.name = quote(schema) + "." + t.bare
	}
	return t, nil
}

// DDL returns the statements that [SQL.CreateTable] runs, for a migration tool.
// An empty table means "processed_events".
func DDL(d Dialect, table string) (string, error) {
	t, err := newTable(d, table)
	if err != nil {
		return "", err
	}
	return strings.Join(t.create(), ";\n") + ";\n", nil
}

func (t table) create() []string {
	const layout = `CREATE TABLE IF NOT EXISTS %s (
    event_key      %s NOT NULL PRIMARY KEY,
    consumer_group VARCHAR(255) NOT NULL,
    topic          VARCHAR(255) NOT NULL,
    event_id       VARCHAR(255) NOT NULL,
    owner          BIGINT NOT NULL,
    done           BOOLEAN NOT NULL,
    expires_at     BIGINT NOT NULL,
    revision       BIGINT NOT NULL%s
)%s`
	if t.inlineIndex {
		return []string{fmt.Sprintf(layout, t.name, t.keyType, ",\n    INDEX "+t.index+" (expires_at)", t.tableOptions)}
	}
	return []string{
		fmt.Sprintf(layout, t.name, t.keyType, "", t.tableOptions),
		"CREATE INDEX IF NOT EXISTS " + t.index + " ON " + t.name + " (expires_at)",
	}
}

// CreateTable creates the table unless it exists, in which case it takes no lock
// and needs no right to create tables. Many processes may call it at once.
func (s *SQL) CreateTable(ctx context.Context) error {
	probe := func() error {
		return s.db.transact(ctx, sql.LevelDefault, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, "SELECT "+columns+" FROM "+s.db.name+" WHERE 1 = 0") //nolint:gosec // newTable checked the name
			return err
		})
	}
	if probe() == nil {
		return nil
	}
	created := s.db.transact(ctx, sql.LevelDefault, func(tx *sql.Tx) error {
		for _, statement := range s.db.create() {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
	// Whoever loses a race to create the table gets an error, and finds it here.
	if err := probe(); err != nil {
		return fmt.Errorf("idempotent: create table %s (if another table has this name, set Config.Table): %w", s.db.name, cmp.Or(created, err))
	}
	return nil
}
