package retry

// budget divides Config.MemoryBytes, in bytes.
type budget struct {
	main, retries int // fetched records, by lane
	forwards      int // written and not yet acknowledged
	holdIndex     int
	holdCache     int
}

// newBudget leaves an eighth over for polls, whose answers are not reserved, and for the producer's buffers. A route
// that only empties a hold topic from its time under Strict exceeds the budget by that topic's index and cache.
func newBudget(cfg Config) budget {
	part := cfg.MemoryBytes / 16
	b := budget{main: 6 * part, retries: 6 * part, forwards: 2 * part, holdIndex: 8 * part, holdCache: 2 * part}
	if cfg.Order == Strict {
		b.main, b.retries, b.forwards = 3*part, part, part
	}
	return b
}
