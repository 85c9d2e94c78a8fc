package deadletter

import (
	"cmp"
	"slices"
	"sort"
)

// span is the offsets from span[0] up to, but not including, span[1].
type span [2]int64

func (s span) from() int64 { return s[0] }
func (s span) to() int64   { return s[1] }
func (s span) size() int64 { return max(0, s[1]-s[0]) }

func (s span) clip(to span) span { return span{max(s[0], to[0]), min(s[1], to[1])} }

// spans is sorted and disjoint, except as the receiver of union.
type spans []span

// union sorts in place, and joins spans that overlap or lie at most gap apart.
func (ss spans) union(gap int64) spans {
	slices.SortFunc(ss, func(a, b span) int { return cmp.Compare(a[0], b[0]) })
	out := ss[:0]
	for _, s := range ss {
		if last := len(out) - 1; last >= 0 && s[0]-out[last][1] <= gap {
			out[last][1] = max(out[last][1], s[1])
		} else {
			out = append(out, s)
		}
	}
	return out
}

// touching returns the spans that share an offset with s, not clipped.
func (ss spans) touching(s span) spans {
	if s.size() == 0 {
		return nil
	}
	ss = ss[sort.Search(len(ss), func(i int) bool { return ss[i][1] > s[0] }):]
	return ss[:sort.Search(len(ss), func(i int) bool { return ss[i][0] >= s[1] })]
}

// advance drops the spans that end at or before offset, and reports whether offset is in the next.
func (ss *spans) advance(offset int64) bool {
	for len(*ss) > 0 && (*ss)[0][1] <= offset {
		*ss = (*ss)[1:]
	}
	return len(*ss) > 0 && (*ss)[0][0] <= offset
}

// rest returns the parts of whole that ss leaves out.
func (ss spans) rest(whole span) spans {
	var out spans
	for _, s := range ss.touching(whole) {
		if s[0] > whole[0] {
			out = append(out, span{whole[0], s[0]})
		}
		whole[0] = s[1]
	}
	if whole.size() > 0 {
		out = append(out, whole)
	}
	return out
}
