// The pictures of a model that has inputs or parameters. docs/reports.md lists
// them.

#ifndef ORRERY_SERVER_FAMILIES_DRIVEN_VIEWS_H_
#define ORRERY_SERVER_FAMILIES_DRIVEN_VIEWS_H_

#include "core/driven/model.h"
#include "server/report/canvas.h"

namespace orrery {

absl::Status DrawDriven(const driven::Model& model,
                        const report::Canvas& canvas, report::Section& section);

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_DRIVEN_VIEWS_H_
