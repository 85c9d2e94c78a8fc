//go:build linux

package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestChartDrawsTheMediansOfSavedResults(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results")
	saved := `warming up
{"workload":"a<b","contender":"reprise","records_per_s":900}
{"workload":"a<b","contender":"spring","records_per_s":100,"early":1}
{"workload":"a<b","contender":"reprise","records_per_s":300}
{"workload":"a<b","contender":"reprise","records_per_s":200}
`
	if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
		t.Fatal(err)
	}
	results, err := readResults(path)
	if err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Texts []string `xml:"text"`
		Bars  []struct {
			Width int `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal(chart(newSeries(results)), &svg); err != nil {
		t.Fatal(err)
	}
	if want := []string{"", "reprise", "300", "spring", "100 (failed audit)"}; !slices.Equal(svg.Texts, want) {
		t.Errorf("texts are %q, want %q", svg.Texts, want)
	}
	if len(svg.Bars) != 2 || svg.Bars[0].Width != 3*svg.Bars[1].Width {
		t.Errorf("bars are %v, want two, the first three times as long", svg.Bars)
	}
}
