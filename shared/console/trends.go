package console

import (
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/console/chart"
	"github.com/weir-etl/weir/shared/jobs"
)

const trendsPerPage = 48

type trendsView struct {
	ID                    jobs.StepID
	Charts                []chart.Chart
	Attempt               int
	From, To, Total, Back int
}

func trendsPage(v *visit) error {
	offset := v.number("offset")
	trends, err := api.GetTrends.Call(v.ctx, v.api, api.TrendsQuery{
		AttemptPath: api.Attempt(v.step(), v.number("attempt")), Offset: offset, Limit: trendsPerPage,
	})
	if err != nil {
		return err
	}
	return v.show("trends", "Trends of "+v.step().String(), trendsView{
		ID: v.step(), Charts: chart.DrawAll(trends.Trends), Attempt: v.number("attempt"),
		From: offset + 1, To: offset + len(trends.Trends), Total: trends.Total, Back: max(offset-trendsPerPage, 0),
	})
}
