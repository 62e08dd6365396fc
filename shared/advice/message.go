package advice

import (
	"fmt"
	"slices"
	"strings"
)

// Message is a text together with the actions that it names.
type Message struct {
	Text string
	Next []Action
}

func (m Message) String() string { return m.Text }

// Sprintf is fmt.Sprintf that keeps the actions of its arguments. Those may be actions, messages or errors.
func Sprintf(format string, args ...any) Message {
	message := Message{Text: fmt.Sprintf(format, args...)}
	for _, arg := range args {
		switch arg := arg.(type) {
		case Action:
			message.Next = append(message.Next, arg)
		case Message:
			message.Next = append(message.Next, arg.Next...)
		case error:
			message.Next = append(message.Next, Of(arg).Next...)
		}
	}
	return message
}

// Adviser is an error whose text names actions.
type Adviser interface {
	error
	Actions() []Action
}

type messageError struct{ message Message }

func (e *messageError) Error() string     { return e.message.Text }
func (e *messageError) Actions() []Action { return e.message.Next }

// Err makes an error of the message.
func (m Message) Err() error { return &messageError{m} }

// Of returns an error's text, with the actions of every Adviser that it wraps.
func Of(err error) Message { return Message{Text: err.Error(), Next: actionsIn(err)} }

func actionsIn(err error) (actions []Action) {
	switch err := err.(type) { //nolint:errorlint // this is the walk through the wrapped errors
	case Adviser:
		return err.Actions()
	case interface{ Unwrap() error }:
		return actionsIn(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, wrapped := range err.Unwrap() {
			actions = append(actions, actionsIn(wrapped)...)
		}
	}
	return actions
}

// Part is a stretch of a message. Action is nil unless the stretch names one.
type Part struct {
	Text   string
	Action *Action
}

// Parts cuts the text where it names an action. An action that the text does not name is left out.
func (m Message) Parts() (parts []Part) {
	for rest := m.Text; rest != ""; {
		start, action := firstNamed(rest, m.Next)
		if start > 0 {
			parts = append(parts, Part{Text: rest[:start]})
		}
		if action == nil {
			break
		}
		parts = append(parts, Part{Text: action.Text, Action: action})
		rest = rest[start+len(action.Text):]
	}
	return parts
}

// firstNamed finds the action that a text names first, or else the text's end. Of two that start at the same place,
// such as the reruns of a run and of its step, it takes the longer.
func firstNamed(text string, actions []Action) (start int, first *Action) {
	start = len(text)
	for i, action := range actions {
		at := strings.Index(text, action.Text)
		if at < 0 || action.Text == "" {
			continue
		}
		if at < start || at == start && len(action.Text) > len(first.Text) {
			start, first = at, &actions[i]
		}
	}
	return start, first
}

// Named returns those of the actions that a text names, in its order and each once.
func Named(text string, actions []Action) (named []Action) {
	for _, part := range (Message{text, actions}).Parts() {
		seen := slices.ContainsFunc(named, func(earlier Action) bool { return earlier.Text == part.Text })
		if part.Action != nil && !seen {
			named = append(named, *part.Action)
		}
	}
	return named
}

// Remarks are the part of a result that tells of what the user may not expect.
type Remarks struct {
	Notices []string `json:"notices,omitempty"`
	Next    []Action `json:"next,omitempty" doc:"The actions that the notices, or the reason, name."`
}

// Remark adds a notice, as Sprintf writes it.
func (r *Remarks) Remark(format string, args ...any) {
	message := Sprintf(format, args...)
	r.AddRemarks(Remarks{Notices: []string{message.Text}, Next: message.Next})
}

// AddRemarks adds the notices of another result.
func (r *Remarks) AddRemarks(more Remarks) {
	r.Notices = append(r.Notices, more.Notices...)
	r.Next = append(r.Next, more.Next...)
}

// Messages returns each notice with the actions that it may name.
func (r Remarks) Messages() []Message {
	messages := make([]Message, len(r.Notices))
	for i, notice := range r.Notices {
		messages[i] = Message{notice, r.Next}
	}
	return messages
}
