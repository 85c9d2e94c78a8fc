package idempotent

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
)

// transact runs body in a transaction, which commits only if body returns nil.
// It starts over when the database reports a conflict.
func (db *database) transact(ctx context.Context, level sql.IsolationLevel, body func(*sql.Tx) error) error {
	if db.turn != nil {
		select {
		case db.turn <- struct{}{}:
			defer func() { <-db.turn }()
		case <-ctx.Done():
			return fmt.Errorf("idempotent: wait for a turn to write: %w", ctx.Err())
		}
	}
	return persist(ctx, db.isConflict, func() error { return runTx(ctx, db.pool, level, body) })
}

// transactStrictly is transact for a body that carries on after a statement
// fails, as a handler with a result per message does. Where a deadlock would
// leave such statements to commit by themselves, without their claims, it turns
// autocommit off meanwhile.
func (db *database) transactStrictly(ctx context.Context, level sql.IsolationLevel, body func(*sql.Tx) error) error {
	if !db.lapsesIntoAutocommit {
		return db.transact(ctx, level, body)
	}
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return fmt.Errorf("idempotent: connect: %w", err)
	}
	defer func() {
		// Restoring would commit an open transaction, and once ctx has ended the
		// rollback runs in the background.
		err := ctx.Err()
		if err == nil {
			_, err = conn.ExecContext(ctx, "SET autocommit = @reprise_autocommit")
		}
		if err != nil {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // keeps it out of the pool
		}
		_ = conn.Close() // fails only if already closed
	}()
	if _, err := conn.ExecContext(ctx, "SET @reprise_autocommit = @@autocommit, autocommit = 0"); err != nil {
		return fmt.Errorf("idempotent: turn autocommit off: %w", err)
	}
	return persist(ctx, db.isConflict, func() error { return runTx(ctx, conn, level, body) })
}

type beginner interface {
	BeginTx(context.Context, *sql.TxOptions) (*sql.Tx, error)
}

func runTx(ctx context.Context, on beginner, level sql.IsolationLevel, body func(*sql.Tx) error) error {
	tx, err := on.BeginTx(ctx, &sql.TxOptions{Isolation: level})
	if err != nil {
		return fmt.Errorf("idempotent: begin: %w", err)
	}
	defer func() { _ = tx.Rollback() }() // also on a panic; does nothing after Commit
	if err := body(tx); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("idempotent: commit: %w", cmp.Or(ctx.Err(), err))
	}
	return nil
}
