// Package screen writes text and tables for people, with colour and within the window only on a terminal.
package screen

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Screen is standard output or standard error.
type Screen struct {
	io.Writer
	// Width and Height are zero unless this is a terminal.
	Width, Height int
	colour        bool
}

// New looks at what the file is.
func New(file *os.File) *Screen {
	s := &Screen{Writer: file}
	if term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.Width = 80
		s.Height = 24
		s.colour = os.Getenv("NO_COLOR") == ""
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			s.Width, s.Height = width, height
		}
	}
	return s
}

// Style is the code of a colour or weight.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Print writes a line. Control characters in it are shown as text, so that data cannot drive the terminal.
func (s *Screen) Print(style Style, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	fmt.Fprintln(s, s.paint(style, Escape(text, "\n\t")))
}

// Blank writes an empty line.
func (s *Screen) Blank() { fmt.Fprintln(s) }

func (s *Screen) paint(style Style, text string) string {
	if !s.colour || style == Plain {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Escape spells out each control character but those in keep.
func Escape(text, keep string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) && !strings.ContainsRune(keep, r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
