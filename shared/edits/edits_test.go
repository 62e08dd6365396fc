package edits

import (
	"os"
	"path/filepath"
	"testing"

	_ "github.com/weir-etl/weir/shared/steps/kinds"
)

func TestMergeText(t *testing.T) {
	const base, clash = "a\nb\nc\nd\n", "clash"
	for _, c := range []struct{ mine, theirs, want string }{
		{"A\nb\nc\nd\n", "a\nB\nc\nd\n", "A\nB\nc\nd\n"},
		{"A\nB\nc\nd\n", "a\nB\nc\nd\n", "A\nB\nc\nd\n"},
		{"a\nx\nc\nd\n", "a\nB\nc\nd\n", clash},
		{"a\nx\nc\nd\n", "a\nc\nd\n", clash},
		{"a\nd\n", "a\nc\nd\n", "a\nd\n"},
		{"a\nc\nd\n", "a\nB\nc\nd\n", clash},
		{base + "e\nf\n", base + "e\n", base + "e\nf\n"},
		{base + "f\n", base + "e\n", clash},
		{"a\nd\n", "a\nb\nx\nc\nd\n", clash},
	} {
		got, ok := mergeText(base, c.mine, c.theirs)
		if !ok {
			got = clash
		}
		if got != c.want {
			t.Errorf("%q with %q gave %q, want %q", c.mine, c.theirs, got, c.want)
		}
	}
}

func TestWriteKeepsHowAFileWasSaved(t *testing.T) {
	for old, want := range map[string]string{
		"a\nb\n":                         "a\né\n",
		"\xef\xbb\xbfa\r\nb\r\n":         "\xef\xbb\xbfa\r\né\r\n",
		"x\r\na\nb":                      "a\né\r\n",
		"\xff\xfea\x00\r\x00\n\x00b\x00": "\xff\xfea\x00\r\x00\n\x00\xe9\x00\r\x00\n\x00",
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "f")
		if err := os.WriteFile(path, []byte(old), 0o750); err != nil {
			t.Fatal(err)
		}
		err := Folder(dir).Write("f", "a\né\n")
		got, _ := os.ReadFile(path)
		if info, _ := os.Stat(path); err != nil || string(got) != want || info.Mode()&0o100 == 0 {
			t.Errorf("%q became %q (%v, %v), want %q", old, got, info.Mode(), err, want)
		}
	}
}

func TestWriteStaysAmongTheDefinitions(t *testing.T) {
	dir := Folder(filepath.Join(t.TempDir(), "project"))
	for _, name := range []string{"../x", ".git/config", ".weir/secrets/dw"} {
		if dir.Write(name, "x") == nil {
			t.Errorf("wrote %s", name)
		}
	}
}
