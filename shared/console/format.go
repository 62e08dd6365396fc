package console

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/console/prose"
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
	"sentence":  prose.Sentence,
	"why":       plainReason,
	"capital":   prose.Capital,
	"shorten":   prose.Shorten,
	"words":     prose.Heading,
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
