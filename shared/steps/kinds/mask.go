package kinds

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weir-etl/weir/shared/jobs"
)

const (
	hidden = "***"
	// shortestPart leaves alone such lines of a secret as "}", whose hiding would only garble the log.
	shortestPart = 4
	// shortestEncoded leaves at least six bytes to know a value by.
	shortestEncoded = 8
)

// mask hides the values that one attempt has resolved.
type mask struct {
	mutex sync.Mutex
	// values has the longest first, so that one which contains another is hidden whole.
	values   []string
	replacer *strings.Replacer
}

// passwordInURL is looser than url.Parse, since a driver is most likely to quote a URL that is malformed.
var passwordInURL = regexp.MustCompile(`://[^:/@]*:(.+)@|[?&](?:\w*password|passphrase|private_key)=([^&]+)`)

func (m *mask) add(value string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	forms := []string{value, strings.TrimSpace(value)}
	// A shell joins the words of an unquoted variable with spaces, and a program may print one line of it.
	forms = append(forms, strings.Join(strings.Fields(value), " "))
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= shortestPart {
			forms = append(forms, line, strings.Join(strings.Fields(line), " "))
		}
	}
	for _, match := range passwordInURL.FindAllStringSubmatch(value, -1) {
		password := match[1] + match[2]
		unescaped, _ := url.PathUnescape(password) // empty if it is not escaped
		forms = append(forms, password, unescaped)
	}
	for _, form := range forms {
		forms = append(forms, disguises(form)...)
	}
	m.values = slices.DeleteFunc(append(m.values, forms...), func(form string) bool { return form == "" })
	slices.SortFunc(m.values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	m.values = slices.Compact(m.values)
	var pairs []string
	for _, value := range m.values {
		pairs = append(pairs, value, hidden)
	}
	m.replacer = strings.NewReplacer(pairs...)
}

// disguises gives a value as Go's errors quote it, and as a server may repeat it from a login in base64. There it may
// start at any of three places in a group of bytes.
func disguises(value string) []string {
	quoted := strconv.Quote(value)
	forms := []string{quoted[1 : len(quoted)-1]}
	for skip := 0; skip < 3 && len(value) >= shortestEncoded; skip++ {
		whole := value[skip : len(value)-(len(value)-skip)%3]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole)))
	}
	return forms
}

func (m *mask) text(text string) string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.replacer == nil {
		return text
	}
	return m.replacer.Replace(text)
}

// result leaves data and counts alone. Only messages can quote a secret.
func (m *mask) result(result *jobs.Result) {
	result.Message, result.Summary = shorten(m.text(result.Message)), shorten(m.text(result.Summary))
	for i, warning := range result.Warnings {
		result.Warnings[i] = m.text(warning)
	}
	if result.Release != nil {
		for step, published := range result.Release.Published {
			m.result(&published)
			result.Release.Published[step] = published
		}
	}
	if result.Findings == nil {
		return
	}
	for i, check := range result.Findings.Checks {
		ofCommand := check.Kind == "shell" || check.Kind == "dbt"
		if check.Status == jobs.CheckErred || ofCommand {
			result.Findings.Checks[i].Message = m.text(check.Message)
		}
		if ofCommand {
			result.Findings.Checks[i].SQL = m.text(check.SQL)
			m.details(check.Rows)
		}
	}
}

// details masks the rows of a command, which unlike a table's may hold what it was given in its env.
func (m *mask) details(rows []map[string]*string) {
	for _, row := range rows {
		for name, value := range row {
			if value != nil {
				row[name] = new(m.text(*value))
			}
		}
	}
}

// maxMessage is the most characters that a result keeps of what a database said. The log has it all.
const maxMessage = 2000

// shorten comes after masking, which would not know a part of a secret.
func shorten(text string) string {
	if start := fmt.Sprintf("%.*s", maxMessage, text); len(start) < len(text) {
		return start + "…"
	}
	return text
}

// settled returns how much of text can be masked without knowing what follows it.
func (m *mask) settled(text string) int {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	end := len(text)
	for at := end - 1; at >= 0 && len(m.values) > 0 && at > end-len(m.values[0]); at-- {
		for _, value := range m.values {
			// The value starts here, or may, and reaches past the end so far.
			if rest := text[at:min(len(text), at+len(value))]; at+len(value) > end && strings.HasPrefix(value, rest) {
				end = at
			}
		}
	}
	return end
}

// maskedWriter holds back the end of each write while it may be the start of a value.
type maskedWriter struct {
	mask *mask
	to   io.Writer

	mutex   sync.Mutex
	pending string
}

func (m *mask) writer(to io.Writer) *maskedWriter { return &maskedWriter{mask: m, to: to} }

func (w *maskedWriter) Write(data []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	text := w.pending + string(data)
	end := w.mask.settled(text)
	w.pending = text[end:]
	_, err := io.WriteString(w.to, w.mask.text(text[:end]))
	return len(data), err
}

func (w *maskedWriter) flush() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.pending != "" {
		_, _ = io.WriteString(w.to, w.mask.text(w.pending)) // a log that fails does not undo finished work
		w.pending = ""
	}
}
