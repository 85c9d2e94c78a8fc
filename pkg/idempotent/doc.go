// Package idempotent makes a handler's effect happen once, however often its
// event arrives.
//
// For writes to a database, [SQL.InTx] records the event in the same
// transaction as the handler's own statements: both commit or neither does.
//
// For an effect elsewhere, such as a call to a payment provider, [SQL.Lease]
// and [Memory.Lease] claim the event while the handler runs. A crash after the
// effect repeats it, so pass [Key] to the provider as its idempotency key.
//
// The package imports no database driver.
package idempotent
