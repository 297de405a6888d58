// tests/web checks what reports show. This checks the command.

#include "tests/end_to_end/program.h"

namespace orrery {
namespace {

using Reports = ProgramTest;

TEST_F(Reports, AreTheSameFileFromAServer) {
  Save("waves.npy", Waves(300, 40));
  Json("fit atlas a waves.npy --clusters 2 --rank 3");
  Json("fit cnm c waves.npy --clusters 6 --order 2");
  Json("fit koopman k waves.npy --rank 4 --delays 2");
  const std::string line = "report a c k --on waves.npy --steps 20 -o ";
  EXPECT_EQ(Json(line + "here.html")["report"], "here.html");
  StartServer();
  Json(line + "there.html");
  const std::string page = folder.Read("here.html");
  EXPECT_TRUE(page == folder.Read("there.html"));
  for (const char* title : {"Partition", "Network", "Eigenfunctions"})
    EXPECT_TRUE(page.find(title) != std::string::npos) << title;
}

TEST_F(Reports, RefuseMistakesAndReplaceNothing) {
  Save("waves.npy", Waves(100, 40));
  Save("other.npy", Waves(100, 30));
  Json("fit koopman k waves.npy");
  folder.Write("kept.html", "mine");
  ExpectRefusal("report k -o waves.npy", "must end in .html");
  ExpectRefusal("sweep cnm waves.npy --clusters 3 -o s.png", "end in .html");
  ExpectRefusal("report absent -o kept.html", "no model 'absent'");
  ExpectRefusal("report k --on other.npy -o kept.html", "has 30 values");
  ExpectRefusal("report k --steps 5 -o kept.html", "need --on");
  ExpectRefusal("report k --on waves.npy --steps 0 -o kept.html", "steps is 0");
  EXPECT_EQ(folder.Read("kept.html"), "mine");
}

}  // namespace
}  // namespace orrery
