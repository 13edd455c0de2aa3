package cluster

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/throng-go/throng/ecs/attr"
)

// A Schema maps the name of each component struct to a hash of its definition. Nodes exchange
// complete entities, so their schemas must be equal.
type Schema map[string]uint64

// SchemaOf hashes each struct in described.
func SchemaOf(described attr.Schema) Schema {
	schema := Schema{}
	for _, s := range described.Structs {
		hash := fnv.New64a()
		_ = json.NewEncoder(hash).Encode(s) // plain data always encodes
		schema[s.Name] = hash.Sum64()
	}
	return schema
}

// Check compares a node's schema with the world's, s. The error names the first type that
// differs.
func (s Schema) Check(node Schema) error {
	const fix = "build every node from the same source"
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if digest, has := node[name]; !has {
			return fmt.Errorf("it lacks the world's type %s: %s", name, fix)
		} else if digest != s[name] {
			return fmt.Errorf("its type %s differs from the world's: %s", name, fix)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(node)) {
		if _, has := s[name]; !has {
			return fmt.Errorf("the world lacks its type %.80s: %s", name, fix)
		}
	}
	return nil
}
