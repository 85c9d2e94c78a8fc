package console

import "time"

// SetGlance sets how long a list searches. Call it before the first request.
func (c *Console) SetGlance(d time.Duration) { c.glance = d }
