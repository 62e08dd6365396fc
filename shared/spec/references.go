package spec

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// Reference is ${env:NAME} or ${secret:NAME}.
type Reference struct {
	// Source is "env" or "secret".
	Source string
	Name   string
}

func (r Reference) String() string { return "${" + r.Source + ":" + r.Name + "}" }

// Lookup gives the value of a reference.
type Lookup func(Reference) (string, error)

var referencePattern = regexp.MustCompile(`\$\{(env|secret):([\w/+=.@:!-]+)\}`)

// ExpandReferences replaces each reference in text. What it puts in is not read again.
func ExpandReferences(text string, lookup Lookup) (string, error) {
	return expand(text, func(reference Reference, _ int) (string, error) { return lookup(reference) })
}

// ExpandURL is ExpandReferences for a connection. It escapes a value that is part of the user, the password or a
// query's value, so that a password may hold any character.
func ExpandURL(text string, lookup Lookup) (string, error) {
	parts := splitURL(text)
	return expand(text, func(reference Reference, offset int) (string, error) {
		value, err := lookup(reference)
		// A reference that stands alone before the "@" may hold both the user and the password.
		if parts.masked[parts.userBegin:parts.userEnd] == maskReferences(reference.String()) && offset == parts.userBegin {
			if user, password, both := strings.Cut(value, ":"); both {
				return escape(user) + ":" + escape(password), err
			}
		}
		if parts.userBegin <= offset && offset < parts.userEnd || parts.inQueryValue(offset) {
			value = escape(value)
		}
		return value, err
	})
}

func escape(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }

func expand(text string, valueAt func(reference Reference, offset int) (string, error)) (string, error) {
	var expanded strings.Builder
	done := 0
	for _, match := range referencePattern.FindAllStringSubmatchIndex(text, -1) {
		value, err := valueAt(Reference{Source: text[match[2]:match[3]], Name: text[match[4]:match[5]]}, match[0])
		if err != nil {
			return "", err
		}
		expanded.WriteString(text[done:match[0]])
		expanded.WriteString(value)
		done = match[1]
	}
	return expanded.String() + text[done:], nil
}

// SplitReferences cuts text into pieces. Those at odd indexes are its references.
func SplitReferences(text string) []string {
	var pieces []string
	done := 0
	for _, match := range referencePattern.FindAllStringIndex(text, -1) {
		pieces = append(pieces, text[done:match[0]], text[match[0]:match[1]])
		done = match[1]
	}
	return append(pieces, text[done:])
}

// mask stands for each byte of a reference. Definitions cannot hold it.
const mask = "\x00"

func maskReferences(text string) string {
	return referencePattern.ReplaceAllStringFunc(text, func(reference string) string { return strings.Repeat(mask, len(reference)) })
}

var brokenReference = regexp.MustCompile(`\$\{([^{]|$)`)

func checkReferences(text string) error {
	if brokenReference.MatchString(maskReferences(text)) {
		return errors.New("write a reference as ${env:NAME} or ${secret:NAME}")
	}
	return nil
}

// urlParts locates the parts of a URL that may still hold references, which net/url would refuse.
type urlParts struct {
	masked             string
	userBegin, userEnd int
}

func splitURL(text string) urlParts {
	parts := urlParts{masked: maskReferences(text)}
	scheme, rest, found := strings.Cut(parts.masked, "://")
	// A password that is typed unescaped may hold "/" or "?", so the user ends at the last "@" before any query.
	if query := queryStart.FindStringIndex(rest); query != nil && !cutInPassword.MatchString(rest[:query[0]]) {
		rest = rest[:query[0]]
	}
	if at := strings.LastIndexByte(rest, '@'); found && at >= 0 && scheme != "sqlite" {
		parts.userBegin = len(scheme) + len("://")
		parts.userEnd = parts.userBegin + at
	}
	return parts
}

var (
	// cutInPassword matches what would otherwise be a host whose port is no number.
	cutInPassword = regexp.MustCompile(`^[^:/@\[]*:\d*[^\d/@` + mask + `][^@]*$`)
	queryStart    = regexp.MustCompile(`\?\w+=`)
	secretInQuery = regexp.MustCompile(`(?i)[?&;\s]\w*(?:password|passphrase|private_key|pwd|secret|token)\w*=([^&]*)`)
)

func (u urlParts) inQueryValue(offset int) bool {
	_, query, found := strings.Cut(u.masked[:offset], "?")
	return found && strings.Contains(query[strings.LastIndexByte(query, '&')+1:], "=")
}

func (u urlParts) hasLiteralPassword() bool {
	user, password, _ := strings.Cut(u.masked[u.userBegin:u.userEnd], ":")
	// Oracle's own tools take user/password@host.
	_, slashed, _ := strings.Cut(user, "/")
	if strings.HasPrefix(u.masked, "oracle:") {
		password += slashed
	}
	for _, match := range secretInQuery.FindAllStringSubmatch(u.masked, -1) {
		password += match[1]
	}
	return strings.Trim(password, mask) != ""
}
