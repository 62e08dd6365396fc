package spec

// HasOneWriter is true of the steps that are refused rows which another environment, group or state has published.
func (a Action) HasOneWriter() bool {
	return a.Load != nil || a.Match != nil || a.SQL != nil || a.Update != nil
}

// SampleParams makes up a value for each parameter that has no default.
func (g *Group) SampleParams() map[string]string {
	values := map[string]string{}
	for name, param := range g.Params {
		if param.Default == nil {
			values[name] = sampleValues[param.Type]
		}
	}
	return values
}
