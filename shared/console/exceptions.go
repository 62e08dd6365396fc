package console

import (
	"html/template"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/exceptions"
)

// exceptionsShown is how many a run's page lists. Its certificate has them all.
const exceptionsShown = 200

// exceptionList is a run's exceptions and those of the runs that it needed, the worst first.
type exceptionList struct {
	Shown []exceptions.Exception
	Total int
	// Problem says why they cannot be read, as when a ledger has been altered.
	Problem template.HTML
}

// readExceptions reads none while the run works, since its page is then asked for every few seconds.
func readExceptions(v *visit, head runHead) (list exceptionList, err error) {
	if head.Active {
		return list, nil
	}
	all, err := api.ListExceptions.Call(v.ctx, v.api, api.Run(head.ID))
	if err != nil {
		err = v.linker().explain(&list.Problem, err)
		return list, err
	}
	exceptions.SortWorstFirst(all)
	return exceptionList{Shown: all[:min(len(all), exceptionsShown)], Total: len(all)}, nil
}
