#pragma once

#include <string>
#include <string_view>
#include <vector>

// Charts for the pages of html.hpp.
namespace tutti::report {

// Maps values to positions from 0 to 1.
struct Axis {
  struct Tick {
    double value;
    std::string label;
  };
  double least = 0;
  double most = 1;
  bool logarithmic = false;
  std::vector<Tick> ticks;
  std::string title;

  double position_of(double value) const;
};

// Each covers the range and has ticks at round values. A logarithmic axis needs values above 0.
Axis log_bytes_axis(double least, double most);
Axis log_seconds_axis(double least, double most);
Axis linear_seconds_axis(double least, double most);

// A plot with grid and labels. Coordinates are values on the axes; `hint` is text that shows under the pointer.
class Chart {
 public:
  struct Point {
    double x;
    double y;
  };

  Chart(Axis x, Axis y, int width, int height);
  void add_line(const std::vector<Point>& points, std::string_view colour, double thickness = 1.5);
  void add_dot(Point point, std::string_view colour, std::string_view hint);
  void add_box(Point corner, Point opposite, std::string_view colour, std::string_view hint);
  // `description` is for those who cannot see it.
  std::string svg(std::string_view description) const;

 private:
  Point pixel_of(Point point) const;

  Axis x_;
  Axis y_;
  int width_;
  int height_;
  std::string marks_;
};

}  // namespace tutti::report
