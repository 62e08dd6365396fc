// Package prose fits names and messages to a page.
package prose

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Capital starts a text with a capital letter.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Heading writes a name, such as a check's, for a heading.
func Heading(name string) string { return Capital(strings.ReplaceAll(name, "_", " ")) }

// Sentence makes one of an error's message, and leaves a name at its start as it is written.
func Sentence(text string) string {
	if first, _, _ := strings.Cut(text, " "); !strings.ContainsAny(first, "/_.@:") {
		text = Capital(text)
	}
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".?!") {
		return text
	}
	return text + "."
}

// Shorten keeps at most so many characters. It cuts the middle, since names often differ only at their ends.
func Shorten(text string, most int) string {
	letters := []rune(text)
	if len(letters) <= most {
		return text
	}
	return string(letters[:most/2]) + "…" + string(letters[len(letters)-(most-1)/2:])
}
