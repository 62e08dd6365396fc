package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const useEnv = `pass it in env, as in env: {NAME: "{{params.name}}"}`

var shellShebang = regexp.MustCompile(`^#!.*[/ ](sh|bash|dash|ash|ksh)(\s|$)`)

// ForShell reports whether a script is for sh or its kin, as it is unless its #! line names another program.
func ForShell(script string) bool {
	return !strings.HasPrefix(script, "#!") || shellShebang.MatchString(script)
}

// Shell expands a script, writing each value as one quoted word.
func (m Macros) Shell(template string) (string, error) {
	d := m.draft(template)
	if len(d.slots) == 0 {
		return d.fill(nil)
	}
	places, unreadable := shellPlaces(d)
	return d.fill(func(s slot) (string, error) {
		place := places[s.at]
		switch {
		case unreadable != nil:
			return "", unreadable
		case place.comment:
			return "?", nil
		case place.refusal != nil:
			return "", place.refusal
		case !place.word || strings.HasSuffix(d.text[:s.at], `\`):
			return "", errors.New("is a value, and cannot be one word here; " + useEnv)
		}
		return quoteForShell(s.value.Text), nil
	})
}

// shellPlace is how the shell reads one offset of a script.
type shellPlace struct {
	word, comment bool
	refusal       error
}

// shellPlaces tells, by offset, how the shell reads each of a draft's stand-ins.
func shellPlaces(d draft) (map[int]shellPlace, error) {
	if !ForShell(d.text) {
		return nil, errors.New("can be quoted only for sh or bash; " + useEnv)
	}
	script, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(d.text), "")
	if err != nil {
		return nil, fmt.Errorf("cannot be placed, because the script has a syntax error at %w", err)
	}
	places := map[int]shellPlace{}
	mark := func(node syntax.Node, change func(*shellPlace)) {
		for _, s := range d.slotsWithin(int(node.Pos().Offset()), int(node.End().Offset())) {
			place := places[s.at]
			change(&place)
			places[s.at] = place
		}
	}
	// Outer nodes come first, so $(...) can lift the refusal of the quotes around it.
	refuse := func(node syntax.Node, why error) {
		mark(node, func(p *shellPlace) {
			if p.refusal == nil || errors.Is(p.refusal, errQuoted) {
				p.refusal = why
			}
		})
	}
	inside := func(what string) error { return fmt.Errorf("is a value, and cannot stand inside %s; %s", what, useEnv) }
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.Comment:
			mark(node, func(p *shellPlace) { p.comment = true })
		case *syntax.Word:
			for _, part := range node.Parts {
				if _, plain := part.(*syntax.Lit); plain {
					mark(part, func(p *shellPlace) { p.word = true })
				}
			}
		case *syntax.SglQuoted, *syntax.DblQuoted:
			refuse(node, errQuoted)
		case *syntax.CmdSubst:
			if node.Backquotes {
				refuse(node, inside("backquotes"))
			}
			mark(node, func(p *shellPlace) {
				if errors.Is(p.refusal, errQuoted) {
					p.refusal = nil
				}
			})
		case *syntax.ParamExp:
			refuse(node, inside("a variable's name or ${...}"))
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
			refuse(node, inside("arithmetic"))
		case *syntax.TestClause:
			refuse(node, inside("[[ ]], which may evaluate it"))
		case *syntax.Assign:
			if node.Index != nil {
				refuse(node.Index, inside("an array's index"))
			}
		case *syntax.ArrayElem:
			if node.Index != nil {
				refuse(node.Index, inside("an array's index"))
			}
		case *syntax.Redirect:
			if node.Op == syntax.Hdoc || node.Op == syntax.DashHdoc {
				refuse(node.Word, inside("a here-document"))
			}
			if node.Hdoc != nil {
				refuse(node.Hdoc, inside("a here-document"))
			}
		}
	}
	return places, nil
}

var plainShellWord = regexp.MustCompile(`^[\pL\pN_./:=@+-]+$`)

// ShellWord writes text as one word of a command, in quotes if it needs them.
func ShellWord(text string) string {
	if plainShellWord.MatchString(text) {
		return text
	}
	return quoteForShell(text)
}

func quoteForShell(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
