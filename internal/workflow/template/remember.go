package template

import "sync/atomic"

// Remember keeps a pure function's latest answer. It is for text from the environment, which is read at every attempt and seldom changes.
func Remember[T any](work func(string) T) func(string) T {
	type answer struct {
		to    string
		value T
	}
	var latest atomic.Pointer[answer]
	return func(text string) T {
		a := latest.Load()
		if a == nil || a.to != text {
			a = &answer{text, work(text)}
			latest.Store(a)
		}
		return a.value
	}
}
