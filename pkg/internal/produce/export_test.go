package produce

// Idle reports whether the producer holds no record and has no goroutine at work.
func (p *Producer[T]) Idle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.links {
		if l.senders > 0 {
			return false
		}
	}
	for _, t := range p.topics {
		for _, q := range t.queues {
			if q.busy || len(q.line)+len(q.aside) > 0 {
				return false
			}
		}
	}
	return !p.lookingUp
}
