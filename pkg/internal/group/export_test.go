package group

import "time"

// Hurry shortens a member's own waits, which leaves its session as long as a loaded machine needs.
func (m *Member) Hurry() {
	m.interval, m.patience = 50*time.Millisecond, 200*time.Millisecond
}

func (m *Member) Generation() int32 { return m.state.current().generation }
