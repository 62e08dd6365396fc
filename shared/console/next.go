package console

import (
	"html/template"
	"net/url"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/advice/commands"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/console/prose"
)

// linker words advice for one visitor.
type linker struct{ caller api.Caller }

func (v *visit) linker() linker { return linker{v.caller} }

// linked writes a text for a page, with each action that it names in the console's own form.
func (l linker) linked(text string, next []advice.Action) template.HTML {
	var html strings.Builder
	for _, part := range (advice.Message{Text: text, Next: next}).Parts() {
		if part.Action == nil {
			html.WriteString(template.HTMLEscapeString(part.Text))
		} else {
			html.WriteString(l.htmlFor(*part.Action))
		}
	}
	return template.HTML(html.String())
}

// htmlFor gives a link if the visitor has a page for the action, and its command if only the terminal can do it.
func (l linker) htmlFor(action advice.Action) string {
	switch action.Kind {
	case advice.KindAdopt, advice.KindApply, advice.KindPull:
		return "<code>" + template.HTMLEscapeString(commands.Flags{}.For(action)) + "</code>"
	case advice.KindAddEarly:
		return "tick Early"
	}
	words := template.HTMLEscapeString(action.Text)
	if link := l.pageFor(action); link != "" {
		return `<a href="` + template.HTMLEscapeString(link) + `">` + words + "</a>"
	}
	return words
}

// explained writes an error as a sentence for a page.
func (l linker) explained(err error) template.HTML {
	return l.linked(prose.Sentence(err.Error()), advice.Of(err).Next)
}

// pageFor gives the page on which an action is done. It is empty if the console cannot do it, or the visitor may not.
// A form that it leads to is filled in, and shows its preview.
func (l linker) pageFor(action advice.Action) string {
	switch action.Kind {
	case advice.KindStatus:
		if action.On == "" {
			return "/runs"
		}
		return runPath(action.On)
	case advice.KindLogs:
		return targetPath(action.On) + "#log"
	case advice.KindEvidence:
		return targetPath(action.On) + "/gate"
	case advice.KindLedger:
		return targetPath(action.On) + "/ledger"
	case advice.KindWorker, advice.KindWorkers:
		return "/workers"
	case advice.KindSeal, advice.KindReopen:
		if l.caller.May(api.Auditor) {
			return runPath(action.On) + "/" + string(action.Kind)
		}
	}
	if !l.caller.May(api.Operator) {
		return ""
	}
	switch action.Kind {
	case advice.KindRun:
		group, cycle, _ := strings.Cut(action.On, "/")
		return startPath(group, cycle)
	case advice.KindRollback, advice.KindStop:
		return targetPath(action.On) + "/" + string(action.Kind)
	case advice.KindRerun:
		fields := url.Values{}
		for name, value := range action.Params {
			fields.Set(paramPrefix+name, value)
		}
		if action.File != "" {
			fields.Set("file", action.File)
		}
		if action.Through != "" {
			fields.Set("through", action.Through)
		}
		return strings.TrimSuffix(targetPath(action.On)+"/rerun?"+fields.Encode(), "?")
	case advice.KindBackfill:
		return groupPath(action.On) + "/backfill?" + url.Values{"from": {action.From}, "to": {action.Through}}.Encode()
	}
	return ""
}
