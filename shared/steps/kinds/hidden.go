package kinds

import (
	"io"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sight"
)

// hiddenLog keeps the values of hidden columns out of a log. Weir and the databases write whole lines.
type hiddenLog struct {
	hidden sight.Hidden
	to     io.Writer
}

func (l hiddenLog) Write(lines []byte) (int, error) {
	if len(l.hidden) == 0 {
		return l.to.Write(lines)
	}
	_, err := io.WriteString(l.to, l.hidden.Log(string(lines)))
	return len(lines), err
}

// hideInError keeps the values of hidden columns out of an error, before that is stored.
func hideInError(hidden sight.Hidden, err error) error {
	if err == nil || len(hidden) == 0 {
		return err
	}
	message := advice.Of(err)
	message.Text = hidden.Error(err)
	return message.Err()
}

// hideInResult does the same for the errors that a result holds.
func hideInResult(seen sight.Sight, result *jobs.Result) {
	seen.Remarks(result.Warnings)
	if result.Findings != nil {
		seen.Errors(result.Findings.Checks)
	}
	if result.Release != nil {
		for _, published := range result.Release.Published {
			seen.Remarks(published.Warnings)
		}
	}
}
