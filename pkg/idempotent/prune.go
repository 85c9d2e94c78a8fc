package idempotent

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
)

const rowsPerPrune = 500

// Prune deletes the table's expired rows, 500 to a transaction, and returns how
// many. Call it every hour or so, from any number of processes, while handlers
// run. It only frees space: an expired row counts for nothing either way.
func (s *SQL) Prune(ctx context.Context) (deleted int64, err error) {
	for {
		found, n, err := s.db.pruneSome(ctx)
		deleted += n
		if err != nil {
			return deleted, fmt.Errorf("idempotent: prune %s: %w", s.db.name, err)
		}
		if found < rowsPerPrune {
			return deleted, nil
		}
	}
}

// pruneSome reads keys without locking and then deletes by key, so that it locks
// no range that handlers insert into.
func (db *database) pruneSome(ctx context.Context) (found int, deleted int64, err error) {
	expired := "expires_at <= " + db.now
	oldest := db.statement("SELECT event_key FROM ", db.name, " WHERE ", expired, " ORDER BY expires_at LIMIT ", strconv.Itoa(rowsPerPrune))
	var keys []string
	err = db.transact(ctx, sql.LevelDefault, func(tx *sql.Tx) error {
		keys = nil
		return oldest.query(ctx, tx, func(rows *sql.Rows) error {
			keys = append(keys, "")
			return rows.Scan(&keys[len(keys)-1])
		})
	})
	if err != nil || len(keys) == 0 {
		return 0, 0, err
	}
	// A row may have been claimed afresh since it was read.
	deleted, err = db.execAlone(ctx, db.statement("DELETE FROM ", db.name).whereKeyIn(keys).add(" AND ", expired))
	return len(keys), deleted, err
}
