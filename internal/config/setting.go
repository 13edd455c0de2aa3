package config

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"
)

// A setting is one struct field. Its min and max tags bound a number or duration.
type setting struct {
	name  string
	tag   reflect.StructTag
	value reflect.Value

	live         bool          // a reload may change it
	unconfirmed  bool          // its owner may not read it again after a reload
	configured   reflect.Value // see RecordValues
	defaultValue reflect.Value // see MarkAsDefaults
}

func (s *setting) isDuration() bool { return s.value.Type() == reflect.TypeFor[time.Duration]() }

func (s *setting) inRange(value reflect.Value) bool {
	if !value.CanInt() && !value.CanUint() && !value.CanFloat() {
		return true
	}
	number := value.Convert(reflect.TypeFor[float64]()).Float()
	return number >= s.parseBound("min", -math.MaxFloat64) && number <= s.parseBound("max", math.MaxFloat64)
}

func (s *setting) parseBound(name string, defaultBound float64) float64 {
	text, given := s.tag.Lookup(name)
	if !given {
		return defaultBound
	}
	bound, err := strconv.ParseFloat(text, 64)
	if s.isDuration() {
		var duration time.Duration
		duration, err = time.ParseDuration(text)
		bound = float64(duration)
	}
	if err != nil {
		panic(fmt.Errorf("config: the %s tag of setting %s: %w", name, s.name, err))
	}
	return bound
}

func (s *setting) describeExpected() (want string) {
	switch v := s.value; {
	case s.isDuration():
		want = `a duration such as "2s"`
	case v.CanInt(), v.CanUint():
		want = "a whole number"
	case v.CanFloat():
		want = "a finite number"
	case v.Kind() == reflect.Bool:
		return "true or false"
	case v.Kind() == reflect.String:
		return "a string in quotes"
	case v.Kind() == reflect.Slice:
		return "a list in brackets, of " + v.Type().Elem().String()
	default:
		return "a table that fits " + v.Type().String()
	}
	if minText, given := s.tag.Lookup("min"); given {
		want += " from " + minText
	}
	if maxText, given := s.tag.Lookup("max"); given {
		return want + " up to " + maxText
	}
	if !s.isDuration() {
		want += " that fits " + s.value.Kind().String()
	}
	return want
}
