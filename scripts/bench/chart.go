//go:build linux

package main

import (
	"bytes"
	"fmt"
	"html"
	"strings"

	"github.com/dustin/go-humanize"
)

// The chart has no background, so its colours are middle tones that show on white and on black.
const (
	inkColour     = "#727c87"
	repriseColour = "#2f81f7"
	springColour  = "#4f9d45"
	ceilingColour = "#9099a3"

	chartWidth, barsLeft, longestBar = 680, 130, 390
	rowHeight, panelGap              = 20, 14
)

// chart draws the medians as SVG. Each workload has a scale of its own, from zero.
func chart(all []series) []byte {
	var body bytes.Buffer
	y := 0
	for _, panel := range groupBy(all, func(s series) string { return s[0].Workload }) {
		unit, of := "records a second", func(r result) float64 { return r.Rate }
		label := func(v float64) string { return humanize.Comma(int64(v)) }
		if panel[0][0].Late != 0 { // The workload sets the rate, so that is the same for all.
			unit, of = "p99 lateness of a retry; shorter is better", func(r result) float64 { return r.Late }
			label = func(v float64) string { return fmt.Sprintf("%.1f ms", v) }
		}
		y += rowHeight
		fmt.Fprintf(&body, `<text x="8" y="%d"><tspan font-weight="bold" font-size="14">%s</tspan><tspan dx="8">%s</tspan></text>`+"\n",
			y, html.EscapeString(panel[0][0].Workload), unit)
		most := 1e-9
		for _, s := range panel {
			most = max(most, s.median(of))
		}
		for _, s := range panel {
			y += rowHeight
			length, text := max(1, int(longestBar*s.median(of)/most)), label(s.median(of))
			if _, faulty := s.verdict(); faulty {
				text += " (failed audit)"
			}
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-8, y, html.EscapeString(s[0].Contender))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="14" rx="2" fill="%s"/>`, barsLeft, y-12, length, colour(s[0].Contender))
			fmt.Fprintf(&body, `<text x="%d" y="%d">%s</text>`+"\n", barsLeft+length+6, y, text)
		}
		y += panelGap
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img"`+
		` font-family="system-ui, sans-serif" font-size="13" fill="%s">`+"\n<title>Medians of each contender, by workload</title>\n%s</svg>\n",
		chartWidth, y, inkColour, body.Bytes())
}

func colour(contender string) string {
	switch program, _, _ := strings.Cut(contender, ":"); program {
	case "reprise":
		return repriseColour
	case "spring":
		return springColour
	default:
		return ceilingColour
	}
}
