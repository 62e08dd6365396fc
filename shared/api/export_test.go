package api

// Endpoints lists every route that the handler can serve.
func Endpoints() (all []Endpoint) {
	for _, route := range allRoutes {
		all = append(all, route.Endpoint)
	}
	return all
}
