package console

import (
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/steps"
)

// formats are the functions that every template has, besides the visit's own.
var formats = template.FuncMap{
	"asset":     assetPath,
	"groupPath": groupPath,
	"runPath":   runPath,
	"stepPath":  stepPath,
	"gatePath":  gatePath,
	"actor":     evidence.ActorName,
	"fate":      evidence.FateOf,
	"publisher": evidence.Publisher,
	"heldUntil": evidence.HeldUntil,
	"comma":     humanize.Comma,
	"count":     func(n int, noun string) string { return steps.Count(int64(n), noun) },
	"ago":       ago,
	"took":      took,
	"join":      strings.Join,
	"sentence":  sentence,
	"why":       plainReason,
	"capital":   capital,
	"shorten":   shorten,
	"words":     words,
}

func ago(at time.Time) string {
	if since := time.Since(at); since >= 0 && since < time.Minute {
		return "just now"
	}
	return humanize.Time(at)
}

func took(from, to time.Time) string {
	switch length := to.Sub(from); {
	case from.IsZero() || to.IsZero():
		return ""
	case length < time.Minute:
		return fmt.Sprintf("%.1fs", length.Seconds())
	default:
		return length.Round(time.Second).String()
	}
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// words writes a name, such as a check's, for a heading.
func words(name string) string { return capital(strings.ReplaceAll(name, "_", " ")) }

// sentence makes one of an error's message, and leaves a name at its start as it is written.
func sentence(text string) string {
	if first, _, _ := strings.Cut(text, " "); !strings.ContainsAny(first, "/_.@:") {
		text = capital(text)
	}
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".?!") {
		return text
	}
	return text + "."
}

// shorten keeps at most so many characters. It cuts the middle, since names often differ only at their ends.
func shorten(text string, most int) string {
	letters := []rune(text)
	if len(letters) <= most {
		return text
	}
	return string(letters[:most/2]) + "…" + string(letters[len(letters)-(most-1)/2:])
}
