// Package docs_test keeps the manual true to the code.
package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/config"
)

var (
	fence   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	link    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	symbols = regexp.MustCompile(`[^\w\- ]`)
)

// files returns the text of the project's files with this extension, by path.
func files(t *testing.T, extension string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git":
			return filepath.SkipDir
		case filepath.Ext(path) == extension:
			text, err := os.ReadFile(path)
			found[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
			return err
		}
		return nil
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("found %d %s files: %v", len(found), extension, err)
	}
	return found
}

// blocks calls each for every fenced block in a language.
func blocks(t *testing.T, language string, each func(page, code string)) {
	t.Helper()
	count := 0
	for page, text := range files(t, ".md") {
		for _, block := range fence.FindAllStringSubmatch(text, -1) {
			if block[1] == language {
				each(page, block[2])
				count++
			}
		}
	}
	if count == 0 {
		t.Fatalf("the manual has no %s", language)
	}
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }

func TestGoCodeIsCutFromCompiledFiles(t *testing.T) {
	var all strings.Builder
	for _, code := range files(t, ".go") {
		all.WriteString(squeeze(code) + "\n")
	}
	blocks(t, "go", func(page, code string) {
		if !strings.Contains(all.String(), squeeze(code)) {
			t.Errorf("%s has code that is in no Go file:\n%s", page, code)
		}
	})
}

func TestYAMLLoads(t *testing.T) {
	blocks(t, "yaml", func(page, code string) {
		path := filepath.Join(t.TempDir(), "reprise.yaml")
		if err := os.WriteFile(path, []byte(code), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := config.Load(path); err != nil {
			t.Errorf("%s: %v", page, err)
		}
	})
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(fence.ReplaceAllString(text, ""), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !hasAnchor(pages[target], anchor) {
				t.Errorf("%s links to %s, which does not exist", page, match[1])
			}
		}
	}
}

func hasAnchor(text, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(symbols.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	pages := files(t, ".md")
	readme := pages[filepath.Join("..", "README.md")]
	for page := range pages {
		if name, ok := strings.CutPrefix(filepath.ToSlash(page), "../"); ok && strings.HasPrefix(name, "docs/") && !strings.Contains(readme, "("+name+")") {
			t.Errorf("the README does not link to %s", name)
		}
	}
}
