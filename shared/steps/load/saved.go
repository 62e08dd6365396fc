package load

import (
	"encoding/json"
	"fmt"

	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/extract"
	"github.com/weir-etl/weir/shared/steps/load/file"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// savedFormat is the version of checkpoint and savedLoad.
const savedFormat = 1

// checkpoint only names the staging table. How far the source has been read is saved with that table, in the
// transaction that adds the rows, so the two agree however often an invocation is repeated or killed.
type checkpoint struct {
	Format int    `json:"format"`
	Stage  string `json:"stage"`
}

// savedLoad is what a paused load notes on its staging table.
type savedLoad struct {
	Format int               `json:"format"`
	Wanted []loadspec.Column `json:"columns"`
	Place  file.Place        `json:"place"`
	Tally  convert.Tally     `json:"tally"`
	// Progress is set for an extraction, whose Place has only warnings.
	Progress *extract.Progress `json:"progress,omitempty"`
}

func decodeSaved(data []byte, into any, format *int) error {
	err := json.Unmarshal(data, into)
	if *format > savedFormat {
		return fmt.Errorf("the paused load was saved in format %d, and this Weir reads only up to %d; upgrade Weir",
			*format, savedFormat)
	}
	if err != nil {
		return fmt.Errorf("the place of the paused load is damaged: %w", err)
	}
	return nil
}
