package rows

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// NewParserOfAny makes a parser for values that may each be written in any of some formats, which take the place of the
// notation's. It refuses a value that two of them read differently.
func NewParserOfAny(t Type, notation Notation, formats []string) (*Parser, error) {
	var each []*Parser
	for _, notation.Format = range formats {
		parser, err := NewParser(t, notation)
		if err != nil || len(formats) == 1 {
			return parser, err
		}
		each = append(each, parser)
	}
	notation.Format = ""
	p, err := NewParser(t, notation)
	if each != nil {
		p.each, p.mismatch = each, fmt.Errorf("matches none of the formats %s", strings.Join(formats, ", "))
	}
	return p, err
}

func (p *Parser) parseAny(text []byte, v *Value) error {
	var chosen *Parser
	unread := p.mismatch
	for _, one := range p.each {
		var read Value
		switch err := one.Parse(text, &read); {
		case err == one.mismatch: //nolint:errorlint // it is never wrapped, and this runs for every cell
		case errors.Is(err, errNoSuchTime):
			unread = err
		case err != nil:
			// The format reads a value, which the column cannot hold. Another format's reading would be a guess.
			return err
		case chosen == nil:
			chosen, *v = one, read
		case read.Int != v.Int || read.Scale != v.Scale || !bytes.Equal(read.Text, v.Text):
			return fmt.Errorf("reads two ways: as %s by the format %s, and as %s by %s",
				v.AppendText(nil, p.Type), chosen.notation.Format, read.AppendText(nil, p.Type), one.notation.Format)
		}
	}
	if chosen == nil {
		return unread
	}
	return nil
}
