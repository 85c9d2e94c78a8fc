package status

import "time"

// SetBudget changes how long a reading spends on records.
func (r *Reader) SetBudget(d time.Duration) { r.budget = d }
