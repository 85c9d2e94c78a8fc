package idempotent

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// SQL remembers events in a table, which any number of processes, groups and
// topics may share. It is safe for concurrent use.
type SQL struct {
	*guard
	db *database
}

// NewSQL returns a store in db, without touching it. The table must exist before
// the first message: see [SQL.CreateTable] and [DDL].
func NewSQL(db *sql.DB, d Dialect, cfg Config) (*SQL, error) {
	t, err := newTable(d, cfg.Table)
	if db == nil {
		err = errors.Join(err, problem("db", "is nil; pass the result of sql.Open"))
	}
	if err := errors.Join(cfg.validate(), err); err != nil {
		return nil, err
	}
	store := &database{table: t, pool: db}
	if t.oneWriter {
		store.turn = make(chan struct{}, 1)
	}
	return &SQL{guard: &guard{cfg: cfg.withDefaults(), store: store}, db: store}, nil
}

// database is the store behind SQL.
type database struct {
	table
	pool *sql.DB
	turn chan struct{} // queues this process's writers, where the database would refuse them
}

func (db *database) claim(ctx context.Context, events []event, owner int64, lease time.Duration) ([]claim, error) {
	return db.putAlone(ctx, events, write{owner: owner, ttl: lease})
}

func (db *database) finish(ctx context.Context, events []event, owner int64, lifetime time.Duration) error {
	_, err := db.putAlone(ctx, events, write{owner: owner, done: true, ttl: lifetime, force: true})
	return err
}

func (db *database) release(ctx context.Context, events []event, owner int64) error {
	for keys := range slices.Chunk(keysOf(events), rowsPerStatement) {
		s := db.statement("DELETE FROM ", db.name).whereKeyIn(keys).add(" AND NOT done AND owner = ").bind(owner)
		if _, err := db.execAlone(ctx, s); err != nil {
			return fmt.Errorf("idempotent: release claims in %s: %w", db.name, err)
		}
	}
	return nil
}

func (db *database) putAlone(ctx context.Context, events []event, w write) (claims []claim, err error) {
	err = db.transact(ctx, sql.LevelDefault, func(tx *sql.Tx) error {
		claims, err = db.put(ctx, tx, events, w)
		return err
	})
	return claims, err
}

func (db *database) execAlone(ctx context.Context, s *statement) (affected int64, err error) {
	err = db.transact(ctx, sql.LevelDefault, func(tx *sql.Tx) error {
		affected, err = s.exec(ctx, tx)
		return err
	})
	return affected, err
}

// put upserts the events and returns who holds each. It waits for transactions
// that have written the same rows, and locks them in order of key, so that
// overlapping batches queue rather than deadlock.
func (db *database) put(ctx context.Context, tx *sql.Tx, events []event, w write) ([]claim, error) {
	sorted := slices.Clone(events)
	slices.SortFunc(sorted, func(a, b event) int { return strings.Compare(a.key, b.key) })
	byKey := make(map[string]claim, len(events))
	for rows := range slices.Chunk(sorted, rowsPerStatement) {
		if err := db.putRows(ctx, tx, rows, w, byKey); err != nil {
			return nil, fmt.Errorf("idempotent: write to %s: %w", db.name, err)
		}
	}
	claims := make([]claim, len(events))
	for i, e := range events {
		var found bool
		if claims[i], found = byKey[e.key]; !found {
			return nil, fmt.Errorf("idempotent: %s did not keep the key %s; compare the table with idempotent.DDL", db.name, e.key)
		}
	}
	return claims, nil
}

func (db *database) putRows(ctx context.Context, tx *sql.Tx, events []event, w write, claims map[string]claim) error {
	s := db.upsertRows(events, w)
	if db.returning {
		return readClaims(ctx, tx, s.add(" RETURNING ", db.claimColumns()), claims)
	}
	affected, err := s.exec(ctx, tx)
	if err != nil {
		return err
	}
	if someExisted := affected != int64(len(events)); someExisted {
		return readClaims(ctx, tx, db.statement("SELECT ", db.claimColumns(), " FROM ", db.name).whereKeyIn(keysOf(events)), claims)
	}
	for _, e := range events {
		claims[e.key] = claim{owner: w.owner, done: w.done, left: w.ttl}
	}
	return nil
}

func readClaims(ctx context.Context, tx *sql.Tx, s *statement, claims map[string]claim) error {
	return s.query(ctx, tx, func(rows *sql.Rows) error {
		var (
			key    string
			c      claim
			millis int64
		)
		if err := rows.Scan(&key, &c.owner, &c.done, &millis); err != nil {
			return err
		}
		c.left = time.Duration(millis) * time.Millisecond
		claims[key] = c
		return nil
	})
}
