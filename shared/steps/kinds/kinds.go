// Package kinds registers the kinds of step, and runs them with their connections open and their secrets masked. A
// program that reads definitions must import it.
package kinds

import (
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/audit"
	"github.com/weir-etl/weir/shared/steps/call"
	"github.com/weir-etl/weir/shared/steps/export"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/match"
	"github.com/weir-etl/weir/shared/steps/models"
	"github.com/weir-etl/weir/shared/steps/notify"
	"github.com/weir-etl/weir/shared/steps/replicate"
	"github.com/weir-etl/weir/shared/steps/shell"
	"github.com/weir-etl/weir/shared/steps/sql"
	"github.com/weir-etl/weir/shared/steps/transfer"
	"github.com/weir-etl/weir/shared/steps/update"
	"github.com/weir-etl/weir/shared/steps/view"
)

func init() {
	steps.Register(
		sql.Kind,
		shell.Kind,
		call.Kind,
		load.Kind,
		replicate.Kind,
		models.Kind,
		view.Kind,
		update.Kind,
		match.Kind,
		export.Kind,
		transfer.Kind,
		audit.Kind,
		notify.Kind,
	)
}
