// A dictionary, and the maps around it, among a model's arrays.

#ifndef ORRERY_CORE_FEATURES_DICTIONARY_ARRAYS_H_
#define ORRERY_CORE_FEATURES_DICTIONARY_ARRAYS_H_

#include <string>

#include "core/data/array_reader.h"
#include "core/features/dictionary.h"
#include "core/linalg/affine.h"

namespace orrery {

Array AffineArray(const Affine& map);
// `outputs` may be kAnyLength.
Affine ReadAffine(ArrayReader& reader, const std::string& name, Index inputs,
                  Index outputs);

void SaveDictionary(const Dictionary& dictionary, NamedArrays& arrays);
Dictionary LoadDictionary(ArrayReader& reader, Index window_size);

}  // namespace orrery

#endif  // ORRERY_CORE_FEATURES_DICTIONARY_ARRAYS_H_
