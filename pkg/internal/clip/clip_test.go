package clip

import "testing"

func TestText(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		text  string
		limit int
		want  string
	}{
		{"abc", 3, "abc"},
		{"abc", 2, "ab"},
		{"abc", 0, ""},
		{"a€b", 3, "a"},
		{"a€b", 4, "a€"},
		{"𝄞𝄞", 3, ""},
		{"𝄞𝄞", 7, "𝄞"},
		{"a\x80\x80\x80\x80\x80", 5, "a\x80\x80\x80\x80"},
	} {
		if got := Text(tt.text, tt.limit); got != tt.want {
			t.Errorf("Text(%q, %d) = %q, want %q", tt.text, tt.limit, got, tt.want)
		}
	}
}
