package retry

// budget divides Config.MemoryBytes, in bytes.
type budget struct {
	main, retries int // fetched records, by lane
	forwards      int // written and not yet acknowledged; they count in their lanes too
	holdIndex     int // and the entries that are cached
	holdReads     int // entries that are read back or taken up
}

// newBudget leaves some over for what is not reserved beforehand: the answers to polls, and the headers of forwards. A route
// that only empties a hold topic from its time under Strict exceeds the budget by that topic's index and cache.
func newBudget(cfg Config) budget {
	part := cfg.MemoryBytes / 16
	b := budget{main: 6 * part, retries: 6 * part, forwards: part * 3 / 2, holdIndex: 8 * part, holdReads: 2 * part}
	if cfg.Order == Strict {
		b.main, b.retries, b.forwards = 3*part, part, part
	}
	return b
}
